"""Lists the names that the documentation shows, from rustdoc's pages: items, their members and their traits.

Signatures are left out, since they name types that only generated code uses, which may change.
"""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What follows these headings belongs to traits, or to another page.
OWN_PART = re.compile(
    r'<h2 id="(trait-implementations|synthetic-implementations|deref-methods[^"]*|foreign-impls|implementors)"'
)
MEMBER = re.compile(r'id="(?:(?:ty)?method|variant|structfield|associatedtype|associatedconstant)\.([\w.]+)')
IMPL = re.compile(r'<section id="impl-[^"]*" class="impl">.*?<h3 class="code-header">(.*?)</h3>', re.DOTALL)
BLANKET_IMPLS = '<h2 id="blanket-implementations"'
# The traits of other crates that a program may rely on.
FOREIGN_TRAITS = {
    *("Clone", "Copy", "Debug", "Default", "Display", "Eq", "Error", "From", "FromIterator", "Hash", "Index"),
    *("IndexMut", "IntoIterator", "Ord", "PartialEq", "PartialOrd", "Send", "Sync"),
    *("Deserialize", "Serialize"),
    *("ArgminDot", "ArgminInv", "ArgminTranspose", "CostFunction", "Gradient", "Hessian", "Jacobian", "Operator"),
}


def implemented_trait(header: str) -> str | None:
    """The trait in the header of an impl, without its arguments."""
    text = html.unescape(re.sub(r"<[^>]*>", "", header)).replace("->", "")
    while (bare := re.sub(r"<[^<>]*>", "", text)) != text:
        text = bare
    found = re.match(r"impl (\w+) for ", text)
    return found[1] if found else None


def is_shown(page: Path) -> bool:
    """The companions are examples, and an item's other paths only lead to its page."""
    return page.parent.name != "companions" and 'http-equiv="refresh"' not in page.read_text(encoding="utf-8")


def names(folder: Path, page: Path, traits: set[str]) -> Iterator[str]:
    kind, name, _ = page.name.split(".")
    path = "::".join([*page.parent.relative_to(folder).parts, name])
    markup = page.read_text(encoding="utf-8").split(BLANKET_IMPLS)[0]
    # A function's companion is an enum only so that it can hold the derivatives.
    is_companion = kind == "enum" and page.with_name(f"fn.{name}.html").exists()
    if not is_companion:
        yield f"{path} ({kind})"
    for member in MEMBER.findall(OWN_PART.split(markup)[0]):
        if not member.endswith(".fields"):
            yield f"{path}::{member.replace('.field.', '::')}"
    if kind in ("struct", "enum") and not is_companion:
        for trait in map(implemented_trait, IMPL.findall(markup)):
            if trait in traits:
                yield f"{path}: {trait}"


def main(folder: Path) -> None:
    pages = [page for page in folder.rglob("*.*.html") if is_shown(page)]
    traits = FOREIGN_TRAITS | {page.name.split(".")[1] for page in pages if page.name.startswith("trait.")}
    print(*sorted({name for page in pages for name in names(folder, page, traits)}), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
