"""The HTML pages of scores and of pairs. Nothing here is imported until a page is asked for."""
