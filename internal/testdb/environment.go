package testdb

import "os"

// ForgetPipeline unsets the variables that would override a test's config, and so point the binary under test at
// whatever pipeline the developer's shell is set up for.
func ForgetPipeline() {
	for _, name := range []string{"WALTIDE_CONFIG", "WALTIDE_SOURCE", "WALTIDE_CLICKHOUSE", "WALTIDE_NAME", "WALTIDE_LOG_FORMAT", "WALTIDE_LOG_LEVEL"} {
		_ = os.Unsetenv(name)
	}
}
