SIZES = {}
