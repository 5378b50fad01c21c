// The shapes of the API's answers, and of what the modules hand each other.

/**
 * @typedef {{cause: string, fix?: string, sql?: string}} Fault
 * @typedef {string | null} Value Numbers stay text, so that no digit is lost.
 * @typedef {{name: string, role: string, kind: string, measure?: string, currency?: string, currency_column?: string, minor_units?: boolean}} Column
 * @typedef {{columns: Column[], rows: Value[][], truncated: boolean, sql: string, from?: string, to?: string, now: string}} Result
 */

/**
 * @template T
 * @typedef {{data?: T, error?: Fault, waiting?: boolean}} Answer `waiting` marks an error that the first load will end.
 */

/**
 * @typedef {{type: string, title?: string, measures?: string[], by?: string[], columns?: string[], grain?: string, range?: string, limit?: number, width?: number}} Widget
 * @typedef {{name: string, title: string, description: string, rollup: string, range: string, filters?: string[], pick?: string[],
 *   labels?: Record<string, string>, formats?: Record<string, string>, widgets: Widget[]}} Page
 * @typedef {{name: string, agg: string, description: string, exact: boolean, share: boolean, currencies: string[], terms: string[]}} Measure
 * @typedef {{name: string, table: string, time: string, timezone: string, freshness_seconds: number, measures: Measure[]}} Rollup
 * @typedef {{name: string, started: string, pages: Page[], rollups: Rollup[], buttons: {label: string, sql: string}[]}} Site
 * @typedef {{measure: string, description: string, owner: string, tags?: string[], expression: string, source: string, columns?: string[], objects: string[]}} Lineage
 */

/**
 * @typedef {{name: string, view?: string, state: string, reason?: string, problem?: Fault, rejects: number, rejects_fix?: string, late_changes: number,
 *   snapshot?: {rows: number, fraction: number, seconds_left: number}}} TableStatus
 * @typedef {{name: string, lag_seconds: number | null, sealed_through: string | null, problem?: Fault}} RollupStatus
 * @typedef {{name: string, passed: boolean, blocking: boolean, detail?: string, rollups?: string[], at: string}} Check
 * @typedef {{at: string, table: string, change: string, action: string}} SchemaChange
 * @typedef {{name: string, active: boolean, lag_bytes: number, retained_bytes: number, wal_status: string, seconds_left: number | null}} Slot
 * @typedef {{phase: string, healthy: boolean, lag_seconds: number | null, problems: Fault[] | null, slot: Slot, tables: TableStatus[] | null,
 *   rollups: RollupStatus[] | null, checks: Check[] | null, schema_changes: SchemaChange[] | null}} Status
 * @typedef {{table: string, op: string, key: string, committed_at: string, visible_at: string}} ChangeEvent
 * @typedef {{at: string, lag_seconds: number, changes_per_second: number, copied_per_second: number}} Sample
 * @typedef {{table: string, rows: number, bytes: number, parts: number, most_parts: number, merges: number}} Storage
 */

export {};
