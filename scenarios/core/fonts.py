"""The lettering in every world's pictures."""

from functools import cache

from PIL import ImageFont

font = cache(ImageFont.load_default)  # given a size
