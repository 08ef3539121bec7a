"""From the text of a call to its tally id, asking a dialect once for each distinct text."""

from collections.abc import Sequence

from mkltrace.logs.dialects.base import Dialect, NotACall, ParsedCall
from mkltrace.model.catalog import Catalog

UNSETTLED = -1  # in place of an id: what such a text is depends on its line, so splices.py decides
_MAX_TEXTS = 1 << 16  # junk that the scanner leaves in a text must not fill the memory


class TextIndex(dict[bytes, int]):
    """`index[text]` is the tally id, or UNSETTLED."""

    def __init__(self, dialects: Sequence[Dialect], catalog: Catalog) -> None:
        self._dialects = dialects
        self._catalog = catalog

    def __missing__(self, text: bytes) -> int:
        if len(self) >= _MAX_TEXTS:
            self.clear()
        call = self.parse(text)
        if isinstance(call, ParsedCall) and not call.is_doubtful:
            tally_id = self._catalog.id_of(call.shape, call.context)
        else:
            tally_id = UNSETTLED
        self[text] = tally_id
        return tally_id

    def parse(self, text: bytes) -> ParsedCall | NotACall | None:
        for dialect in self._dialects:
            if text.startswith(dialect.text_prefix):
                return dialect.parse_text(text)
        return None
