"""How the terminal and the page write scores."""


def digits(value: float | None, count: int = 4) -> str:
    return "" if value is None else f"{value:#.{count}g}".rstrip(".")
