import os

project = "Kettles"
html_baseurl = os.environ["SITE_URL"]
