package sim

import (
	"errors"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	tabular "github.com/sandpit-project/sandpit/internal/table"
)

func (t *table) readCSV(file, text, idField string) error {
	layout, found := tabular.Find(text, idField)
	if !found {
		const advice = "no column is headed %q; add one, or name the id column in %s, as in `collections: {NAME: " +
			"{id: COLUMN}}`"
		return config.Position{File: file, Line: 1}.Errorf(advice, idField, FileName)
	}
	records, err := layout.Records(text, false)
	if err == nil {
		err = layout.Type(records, func(column string) bool {
			return column == idField || strings.HasSuffix(strings.ToLower(column), "_id") ||
				strings.HasSuffix(column, "Id")
		})
	}
	if problem, ok := errors.AsType[*tabular.Error](err); ok {
		return config.Position{File: file, Line: problem.Line}.Errorf("%s", problem.Problem)
	}
	for _, record := range records {
		if err := t.addByField(idField, record.Value); err != nil {
			return config.Position{File: file, Line: record.Line}.Errorf("%w", err)
		}
	}
	return err
}
