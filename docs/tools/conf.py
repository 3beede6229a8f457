"""Sphinx's settings. The pages are plain Markdown, so whatever only the site needs is added here."""

import re
from pathlib import Path

import hajipata_rs as hp
from docutils import nodes
from latex2mathml.converter import convert
from sphinx import addnodes

project = html_title = "hajipata_rs"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "api/*.rst"]
extensions = ["myst_parser", "sphinx.ext.autodoc"]

myst_heading_anchors = 4
myst_fence_as_directive = ["math"]
smartquotes = False  # They would turn `--label` in a docstring into a dash.

default_role = "py:obj"
add_module_names = False
autodoc_typehints = "none"  # Most are private aliases, which tell a reader nothing.
autodoc_member_order = "groupwise"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_math_renderer = "mathml"
html_static_path = html_css_files = ["style.css"]
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False


def add_navigation(app, name, source):
    """The sidebar has the parts and the pages of docs/index.md, and the generated reference."""
    if name == "README":
        contents = Path(app.srcdir, "docs/index.md").read_text("utf-8")
        parts = {"": ["Overview <self>", "Contents <docs/index>"]}
        for part in contents.split("\n## ")[1:]:
            links = re.findall(r"(?m)^\| \[(.+?)\]\((.+?)\.md\)", part)
            parts[part.splitlines()[0]] = [f"{title} <docs/{page}>" for title, page in links]
        parts["Reference"].insert(1, "api/index")
        for caption, entries in parts.items():
            options = [":hidden:", *([f":caption: {caption}"] if caption else [])]
            source[0] += "\n".join(["\n```{toctree}", *options, "", *entries, "```\n"])


def link_public_names(app, document):
    """Code such as `QDA` or `hp.evaluate` in a page leads to its entry in the reference."""
    if app.env.docname.startswith("api/"):
        return
    for code in list(document.findall(nodes.literal)):
        name = code.astext().removeprefix("hp.")
        # In a sentence, these are as often an argument, an extra or a verb of the command.
        is_ambiguous = code.astext() in ("mean", "covariance", "plot", "evaluate")
        is_public = name.partition(".")[0] in [*hp.__all__, "plot"] and not is_ambiguous
        if is_public and isinstance(code.parent, nodes.paragraph):
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=f"hajipata_rs.{name}")
            code.replace_self(link)
            link += code


def write_formula(translator, node):
    """Browsers draw MathML themselves, so the site needs no script and no network for it."""
    formula = convert(node.astext(), display="block")
    formula = formula.replace("<mi>ln</mi>", '<mo lspace="0.17em" rspace="0.17em">ln</mo>')
    translator.body.append(f'<div class="formula">{formula}</div>')
    raise nodes.SkipNode


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("doctree-read", link_public_names)
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
