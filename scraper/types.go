package scraper

// FieldTypes says of some top-level fields, by name, what their JSON cannot. It matters to the outputs whose columns
// have types: xlsx, Parquet and the databases.
type FieldTypes map[string]FieldType

// A FieldType is what a field's values stand for.
type FieldType int

const (
	// Number is a number that can have a fraction, even if all values so far are whole.
	Number FieldType = iota + 1
	// Date is a day such as "2027-01-31", or a time in RFC 3339. Other text stays text.
	Date
)
