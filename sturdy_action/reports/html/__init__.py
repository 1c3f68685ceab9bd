"""Reports as one HTML file that asks for nothing else. Outside text is only ever text in it."""

from .run_page import run_page
from .sheet_page import sheet_page
