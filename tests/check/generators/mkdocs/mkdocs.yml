site_name: Kettles
site_url: !ENV SITE_URL
theme:
  name: material
  font: false
  features: [navigation.footer, navigation.tabs, navigation.top]
markdown_extensions:
  - footnotes
  - toc: { permalink: true }
plugins:
  - search
  - redirects:
      redirect_maps: { old.md: guide/boiling.md }
