REFUND_DAYS = 30

def refund_order(args):
    order = db.get("orders", args["id"])
    if not order:
        refuse("order %s not found" % args["id"], kind = "not_found")
    if order["status"] == "refunded":
        refuse("order %s is already refunded" % order["id"], kind = "conflict")
    if order["placed_at"] < now(days = -REFUND_DAYS):
        refuse("order %s is older than %d days" % (order["id"], REFUND_DAYS), kind = "too_old", status = 422)

    order["status"] = "refunded"
    db.put("orders", order["id"], order)
    return db.add("refunds", {"order_id": order["id"], "amount": order["total"], "created_at": now()})
