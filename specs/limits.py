"""Limits on input, set well above real use. docs/reference/limits.md lists them."""

SPEC_BYTES = 2_000_000
SPEC_DEPTH = 32
SPEC_VALUES = 200_000  # counted after aliases are expanded
EXTENDS_DEPTH = 8
LABELS = 100_000
BOOTSTRAP_REPLICATES = 1_000_000
RESAMPLED_VALUES = 10_000_000_000  # processed by one bootstrap or permutation test
NUMBER = 1e50  # a truth or a prediction, whose powers the intervals need
CUT_OFF = 1_000_000_000  # k
FOLDS = 2_000
TEMPLATE_CHARACTERS = 100_000
RUNS = 1_000
ATTRIBUTES = 100
SLICES = 1_000  # distinct values of an attribute, when each is scored
EXPANDED_BYTES = 4_000_000_000  # of a gzip or npz file
TOOL_LOG_BYTES = 1_000_000_000  # of a JSON document that is read whole
WORKBOOK_BYTES = 500_000_000  # once unzipped
WORKBOOK_CELLS = 20_000_000

ARCHIVE_DEPTH = 3
ARCHIVE_MEMBER_BYTES = 2_000_000_000
ARCHIVE_TOTAL_BYTES = 10_000_000_000
RESPONSE_BYTES = 4_000_000
MANUSCRIPT_BYTES = 10_000_000  # with all that it includes
TIME_STAMP_BYTES = 1_000_000  # of a token, or of a file of roots
DOCUMENT_BYTES = 500_000_000  # of a PDF, a notebook or a Word document, with its pictures
PDF_PAGES = 2_000
TABLE_CELLS = 50_000
INCLUDE_DEPTH = 15
MACRO_DEPTH = 50
MACRO_TOKENS = 2_000_000

SQL_SECONDS = 60.0
SQL_BYTES = 600_000_000
SQL_SPILL_BYTES = 20_000_000_000
NATURALLY_SORTED_UNITS = 200_000
