"""Words for 1 and 0, in a column that must hold numbers."""

_RIGHT = ("pass", "passed", "correct", "right", "success", "yes")
_WRONG = ("fail", "failed", "incorrect", "wrong", "failure", "no")

YES_OR_NO = {"yes": "1", "no": "0", "y": "1", "n": "0"}
RIGHT_OR_WRONG = dict.fromkeys(_RIGHT, "1") | dict.fromkeys(_WRONG, "0")
