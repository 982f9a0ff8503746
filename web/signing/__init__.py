"""The page at a party's link. It is drawn on the server, and needs its script only to draw a signature."""

from engross.web.signing.routes import router
from engross.web.signing.views import FOLDER, problem_page

__all__ = ["FOLDER", "problem_page", "router"]
