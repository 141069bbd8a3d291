import json

from arboleda.lab.scenes import answer


def frame(scene, **settings):
    """The finished frame, as the page gets it."""
    while True:
        result = json.loads(answer(scene, {name: str(value) for name, value in settings.items()}))
        if result["progress"] == 1:
            return result
