# Loads lib/, then runs every file in tests/.
passed=0 failed=0

# check WANT COMMAND... compares what the command prints.
check() {
	want=$1
	shift
	got=$("$@")
	if [ "$got" = "$want" ]; then
		passed=$((passed + 1))
	else
		failed=$((failed + 1))
		echo "FAIL: $*: got $got, want $want"
	fi
}

for file in lib/*.sh tests/*.sh; do . "./$file"; done
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
