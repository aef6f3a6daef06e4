check 0 total
check 1750 total 1250 500
