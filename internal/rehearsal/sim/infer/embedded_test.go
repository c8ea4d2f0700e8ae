package infer_test

import (
	"fmt"
	"strings"
	"testing"
)

// A tracker whose updates answer nothing, whose creates answer less than its reads, and whose issues show a status
// that callers name by status_id.
func TestRecordsThatShowOthersAreFollowedThroughSilentUpdates(t *testing.T) {
	statuses := []string{"", `{"id":1,"name":"New","is_closed":false}`, `{"id":2,"name":"Done","is_closed":true}`}
	issue := func(id, status int) string {
		return fmt.Sprintf(`{"id":%d,"subject":"s%[1]d","status":%s,"hours":0}`, id, statuses[status])
	}
	list := func(query string, issues ...string) string {
		return fmt.Sprintf(`GET /issues%s => 200 {"issues":[%s],"total_count":%d,"limit":25}`,
			query, strings.Join(issues, ","), len(issues))
	}
	create := func(id int) string {
		return fmt.Sprintf(`POST /issues {"subject":"s%d"} => 201 {"id":%[1]d,"subject":"s%[1]d","status":%s}`,
			id, statuses[1])
	}
	converse(t, made(t, recorded(t, strings.Join([]string{
		list("?status_id=*", issue(1, 1), issue(2, 2)),
		`GET /issue_statuses => 200 [` + statuses[1] + "," + statuses[2] + "]",
		list("", issue(1, 1)), list("?status_id=closed", issue(2, 2)), list("?status_id=open", issue(1, 1)),
		create(3), create(4), "GET /issues/4 => 200 " + issue(4, 1), create(5),
		`PUT /issues/3 {"status_id":2} => 204`, "GET /issues/3 => 200 " + issue(3, 2),
		`PUT /issues/1 {"status_id":2} => 204`, list("", issue(4, 1), issue(5, 1)),
		`PUT /issues/2 {"status_id":1} => 204`, list("?status_id=open", issue(2, 1), issue(4, 1), issue(5, 1)),
		list("?status_id=closed", issue(1, 2), issue(3, 2)), "GET /issues/9 => 404 {}",
	}, "\n"))), `
		POST /issues {"subject":"new"} => 201 "id":3 !hours
		GET /issues/3 => 200 "hours":0
		PUT /issues/1 {"status_id":2} => 204
		GET /issues => 200 "subject":"new"*"total_count":1,"limit":25
		GET /issues?status_id=closed => 200 "s1"*"Done"*"s2"*"total_count":2
		GET /issues?status_id=* => 200 "total_count":3`)
}
