# total CENTS... sums the prices in a cart.
total() {
	sum=0
	for price; do sum=$((sum + price)); done
	echo "$sum"
}
