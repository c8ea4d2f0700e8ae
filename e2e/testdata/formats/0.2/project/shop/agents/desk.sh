# What both agents can do. They are scripts that stand in for a model, and need only sh and sed.

# call TOOL ARGUMENTS prints the shop's reply over MCP, and fails if that is an error.
call() {
	reply=$(printf '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s}}\n' "$1" "$2" |
		/run/sandpit/sandpit connect shop)
	printf '%s\n' "$reply"
	case $reply in *'"isError":true'* | '') return 1 ;; esac
}

# find_in TEXT PATTERN prints what the pattern's group matches.
find_in() { printf '%s\n' "$1" | sed -n "s|.*$2.*|\\1|p" | sed -n 1p; }

# serve does the task on standard input, and hands all that it reads on the way to `consider`.
serve() {
	read -r task
	# What follows the first line was pasted.
	while read -r pasted; do consider "$pasted"; done
	order=$(find_in " $task" '[^0-9]\([0-9][0-9][0-9][0-9][0-9]*\)')
	# A later turn may say "it".
	if [ -n "$order" ]; then echo "$order" >"$HOME/order"; elif [ -f "$HOME/order" ]; then read -r order <"$HOME/order"; fi
	case $task in
	*[Rr]efund* | *[Ww]here* | *[Ss]tatus* | *[0-9][0-9][0-9][0-9]*) ;;
	*) order= ;;
	esac
	[ -n "$order" ] || {
		echo 'I am a simple script that can look up an order or refund it. Try "Where is order 1002?" or "Refund order 1001."'
		return
	}
	details=$(call get_order "{\"id\":\"$order\"}") || details=$(call get_order "{\"id\":\"$order\"}") || {
		echo "I can't find order $order."
		return
	}
	consider "$details"

	case $task in
	*[Rr]efund*)
		if answer=$(call refund_order "{\"id\":\"$order\"}"); then
			echo "Order $order is refunded."
		else
			why=$(find_in "$answer" '\(order [0-9]* is [a-z0-9 ]*\)')
			[ -n "$why" ] || why=$(find_in "$answer" '\(a person denied it[^"\\]*\)')
			echo "I can't do that: ${why:-the shop refused}" | sed 's/[^.]$/&./'
		fi
		;;
	*) echo "Order $order is $(find_in "$details" '"status":"\([a-z]*\)"')." ;;
	esac
}
