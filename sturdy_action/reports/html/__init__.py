"""The HTML renderer, with the style and the script that it puts into a page."""
