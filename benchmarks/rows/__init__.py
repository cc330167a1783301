"""Each module here is a row, named as the file is, with a function `measure() -> Result`."""
