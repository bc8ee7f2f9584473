"""Why a statement got no answer."""


class Rejected(Exception):
    """BigQuery would fail too, with this message."""


class Invalid(Rejected):
    """Google's analyzer says so, and may be wrong."""


class BadRows(Rejected):
    """The statement is valid, and fails on these rows, as in a division by zero or a call of ERROR()."""


class NotFound(Rejected):
    pass


class AlreadyExists(Rejected):
    pass


class Unsupported(Exception):
    """BigQuery may well run this, but the part that was asked cannot."""


class TooMuch(Unsupported):
    """Google's evaluator could run this on fewer rows."""
