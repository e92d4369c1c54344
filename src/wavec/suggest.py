"""The nearest name to a mistyped one."""


def did_you_mean(word: str, choices: list[str]) -> str:
    """The end of an error message; empty if nothing is near."""
    import difflib  # slow to import, and only errors need it

    nearest = difflib.get_close_matches(word, choices, 1) or difflib.get_close_matches(word.lower(), choices, 1)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
