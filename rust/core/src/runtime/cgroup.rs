//! The memory limit that Slurm, systemd or a container sets on Linux.
//!
//! `sysinfo` reads a process's own cgroup only from version 0.39, which needs Rust 1.95.

use std::path::Path;

/// The least that the process's cgroup, or a parent, has left under its limit. Swap is not counted.
///
/// `None` if no limit, or no use, can be read.
pub(super) fn bytes_left() -> Option<u64> {
    bytes_left_from(|path| Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned()))
}

fn bytes_left_from(read: impl Fn(&Path) -> Option<String>) -> Option<u64> {
    let (groups, mounts) = (read("/proc/self/cgroup".as_ref())?, read("/proc/self/mountinfo".as_ref())?);
    // Where both versions are mounted, version 1 has the memory controller if it lists it.
    let (version, own) = [V1, V2].into_iter().find_map(|version| Some((version, version.group(&groups)?)))?;
    let (top, folder) = mounts.lines().find_map(|line| {
        let (root, top) = version.mount(line)?;
        let folder = Path::new(&top).join(Path::new(own).strip_prefix(root).ok()?);
        Some((top, folder))
    })?;
    let left_at = |level: &Path| {
        // A level without a limit has no such file, says "max" or, in version 1, gives a huge number.
        let limit: u64 = read(&level.join(version.limit_file))?.trim().parse().ok()?;
        // The cgroup's total use would include cached files, though they would give way.
        let statistics = read(&level.join("memory.stat"))?;
        let used = statistics.lines().find_map(|line| line.strip_prefix(version.use_prefix)?.parse().ok())?;
        Some(limit.saturating_sub(used))
    };
    folder.ancestors().take_while(|level| level.starts_with(&top)).filter_map(left_at).min()
}

/// The names that differ between the two versions of cgroups.
#[derive(Clone, Copy)]
struct Version {
    /// The second version has one hierarchy, which names no controller.
    controller: &'static str,
    file_system: &'static str,
    limit_file: &'static str,
    use_prefix: &'static str,
}

const V1: Version = Version {
    controller: "memory",
    file_system: "cgroup",
    limit_file: "memory.limit_in_bytes",
    use_prefix: "total_rss ",
};
const V2: Version =
    Version { controller: "", file_system: "cgroup2", limit_file: "memory.max", use_prefix: "anon " };

impl Version {
    fn is_among(self, controllers: &str) -> bool {
        controllers.split(',').any(|name| name == self.controller)
    }

    /// The process's cgroup, from lines of the form `id:controllers:path`.
    fn group(self, groups: &str) -> Option<&str> {
        groups.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            self.is_among(controllers).then_some(path)
        })
    }

    /// The cgroup that a line of `mountinfo` mounts, and where. A container may see only its own.
    fn mount(self, line: &str) -> Option<(String, String)> {
        let (places, kind) = line.split_once(" - ")?;
        let (mut places, mut kind) = (places.split(' '), kind.split(' '));
        let is_ours =
            kind.next()? == self.file_system && (self.controller.is_empty() || self.is_among(kind.nth(1)?));
        is_ours.then_some((unescape(places.nth(3)?), unescape(places.next()?)))
    }
}

/// `mountinfo` writes these characters in octal. The names that systemd makes often have a backslash.
fn unescape(path: &str) -> String {
    path.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\134", r"\")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Option<u64> {
        let files = [&[("/proc/self/cgroup", groups), ("/proc/self/mountinfo", mounts)], files].concat();
        bytes_left_from(|path| Some(files.iter().find(|(name, _)| path == Path::new(name))?.1.to_owned()))
    }

    #[test]
    fn the_tightest_limit_among_the_parents_counts() {
        let mounts = "1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:2 / /cg rw shared:4 - cgroup2 cgroup2 rw\n";
        let files = [
            ("/cg/jobs/memory.max", "9000\n"),
            ("/cg/jobs/memory.stat", "anon 8000\n"),
            ("/cg/jobs/7/memory.max", "1000\n"),
            ("/cg/jobs/7/memory.stat", "anon_thp 1\nanon 500\nfile 600\n"),
            ("/cg/jobs/7/task/memory.max", "max\n"),
            ("/cg/jobs/7/task/memory.stat", "anon 300\n"),
        ];
        assert_eq!(left("0::/jobs/7/task\n", mounts, &files), Some(500));
        assert_eq!(left("0::/jobs/7/task\n", mounts, &files[4..]), None);
    }

    #[test]
    fn a_container_finds_its_own_cgroup_at_the_top_of_the_mount() {
        let groups = "5:cpu:/other\n4:blkio,memory:/a b\\x2dc\n0::/\n";
        let mounts = "1 0 0:1 / /cg/unified rw - cgroup2 cgroup2 rw\n\
                      2 0 0:2 / /cg/cpu rw - cgroup cgroup rw,cpu\n\
                      3 0 0:3 /a\\040b\\134x2dc /cg/memory ro - cgroup cgroup rw,blkio,memory\n";
        let files = [
            ("/cg/memory.limit_in_bytes", "1\n"),
            ("/cg/memory/memory.limit_in_bytes", "1000\n"),
            ("/cg/memory/memory.stat", "rss 100\ntotal_rss_huge 0\ntotal_rss 400\n"),
        ];
        assert_eq!(left(groups, mounts, &files), Some(600));
    }
}
