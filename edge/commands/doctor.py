"""aeromon doctor"""


def doctor() -> None:
    """Say which backends work here, what is missing and how to get it."""
    from ..backends.doctor import examine

    advised = False
    for finding in examine():
        print(f"{finding.state:<8} {finding.subject:<17} {finding.detail}")
        for line in finding.remedy.splitlines():
            print(f"{'':<28} {line}")
        advised |= "pip install" in finding.remedy
    if advised:
        print("\nRun the pip lines in aeromon's source folder: it is not on PyPI.")
