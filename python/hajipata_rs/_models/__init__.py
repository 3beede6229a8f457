"""The statistics, distributions and estimators that the package exports."""
