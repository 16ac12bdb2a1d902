"""aeromon doctor"""


def doctor() -> None:
    """Say which backends work here, what is missing and how to get it."""
    from ..backends.doctor import examine

    advised = False
    for check in examine():
        print(f"{check.state:<8} {check.subject:<17} {check.detail}")
        for line in check.remedy.splitlines():
            print(f"{'':<28} {line}")
        advised |= "pip install" in check.remedy
    if advised:
        print("\nRun the pip lines in aeromon's source folder: it is not on PyPI.")
