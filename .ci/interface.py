"""Lists the public interface from rustdoc's pages: each declaration, with the page that it stands on."""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

DECLARATION = re.compile(
    r'<pre class="rust item-decl">(.*?)</pre>|<h[34] class="code-header">(.*?)</h[34]>', re.DOTALL
)
# These come from other crates or from the toolchain, and move with them.
FOREIGN = re.compile(r'<h2 id="blanket-implementations".*', re.DOTALL)
UNPROMISED = re.compile(r"\b(Freeze|Unpin|UnsafeUnpin|UnwindSafe|RefUnwindSafe|StructuralPartialEq) for ")
# A trait's own page says what its impls have, but for the types that they choose.
TRAIT_METHOD = re.compile(r"(const |unsafe )?fn ")


def text(markup: str) -> str:
    bare = re.sub(r"<summary.*?</summary>|<[^>]*>", "", markup.replace("<div", " <div"))
    return " ".join(html.unescape(bare).replace("ⓘ", "").split()).replace("( ", "(").replace(", )", ")")


def declarations(page: Path) -> Iterator[str]:
    for whole, header in DECLARATION.findall(FOREIGN.sub("", page.read_text(encoding="utf-8"))):
        line = text(whole or header)
        if not TRAIT_METHOD.match(line) and not UNPROMISED.search(line):
            yield line


def main(folder: Path) -> None:
    for page in sorted(folder.rglob("*.*.html")):
        name = page.relative_to(folder)
        if name.parts[0] != "companions" and (lines := sorted(set(declarations(page)))):
            print(str(name.with_suffix("")), *lines, sep="\n    ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
