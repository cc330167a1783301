"""What users hold and pass in: options, events, the report, spiders and the client."""
