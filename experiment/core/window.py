"""Showing frames in a window."""

import os
from collections.abc import Iterable, Iterator

import numpy as np

from analysis.core.errors import InputError
from scenarios.core.extras import need_extra


def show(frames: Iterable[np.ndarray], pause: float) -> Iterator[np.ndarray]:
    """Show each RGB frame for `pause` seconds and pass it on, until the window is closed."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    need_extra("grid", "pygame")
    import pygame

    try:
        pygame.display.init()
        if pygame.display.get_driver() == "offscreen":
            raise pygame.error("there is no screen")
        for frame in frames:
            if any(event.type == pygame.QUIT for event in pygame.event.get()):
                break
            screen = pygame.display.get_surface() or pygame.display.set_mode(frame.shape[1::-1])
            pygame.surfarray.blit_array(screen, frame.swapaxes(0, 1))
            pygame.display.flip()
            pygame.time.wait(round(1000 * pause))
            yield frame
    except pygame.error as error:
        raise InputError(f"No window can be opened: {error}. Leave out --show to record a clip.") from None
    finally:
        pygame.display.quit()
