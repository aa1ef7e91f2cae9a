"""The colours of pages and figures, each for a light and a dark ground.

Right and wrong are blue and orange, which every common kind of colour blindness tells apart.
"""

LIGHT = {
    "paper": "#ffffff",
    "panel": "#f4f6f9",
    "rule": "#dde2ea",
    "ink": "#1b2330",
    "muted": "#5a6577",
    "blue": "#1f6fb5",
    "orange": "#c85f08",
    "teal": "#0f8a74",
    "purple": "#8a54b8",
    "rose": "#c2417a",
    "olive": "#7d7a12",
    "pass": "#13714a",
    "fail": "#b8262c",
    "unproven": "#8a5a00",
}
DARK = {
    "paper": "#14181f",
    "panel": "#1e242e",
    "rule": "#313947",
    "ink": "#e7ebf1",
    "muted": "#9ca7b8",
    "blue": "#62aaf0",
    "orange": "#f39a45",
    "teal": "#43c6ad",
    "purple": "#bd94e6",
    "rose": "#f080ae",
    "olive": "#c9c558",
    "pass": "#58cf97",
    "fail": "#ff8585",
    "unproven": "#ecbb57",
}
