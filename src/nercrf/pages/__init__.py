"""Every HTML page, with one stylesheet and one palette."""
