"""Splits Markdown at its # headings, but never inside a code block."""

import re
from typing import Any


class SplitMarkdown:
    def run(self, text: str, ctx: Any) -> list[str]:
        heading = re.compile(rf" {{0,3}}#{{1,{int(ctx.params['level'])}}}([ \t]|$)")
        sections: list[list[str]] = [[]]
        fence = ""
        for line in re.split(r"\r\n?|\n", text.lstrip("\ufeff")):
            if fence:
                fence = "" if re.fullmatch(rf"\s*{fence}+\s*", line) else fence
            elif opening := re.match(r"\s*(`{3,}(?=[^`]*$)|~{3,})", line):
                fence = opening[1]
            elif heading.match(line):
                sections.append([])
            sections[-1].append(line)
        return [section for lines in sections if (section := "\n".join(lines).strip())]
