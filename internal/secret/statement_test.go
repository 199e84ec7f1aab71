package secret

import "testing"

func TestStatementLosesItsValues(t *testing.T) {
	for sql, want := range map[string]string{
		"select *\n  from t2 where id = 41 and n > 1.5e3":   "select * from t2 where id = ? and n > ?",
		"update u set p = 'it''s', q = 'a\\'b' where x = ?": "update u set p = ?, q = ? where x = ?",
		"select \"hunter2\" /* token=abc */ from t -- pw":   "select ? ? from t ?",
		"insert into t values ($$hunter2$$)":                "insert into t values (?",
		"select 0xCAFE, 'cut off":                           "select ?, ?",
	} {
		if got := Statement(sql); got != want {
			t.Errorf("%q gives %q, want %q", sql, got, want)
		}
	}
}
