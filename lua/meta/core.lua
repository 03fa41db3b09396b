---@meta lutra.core
-- The C core, for the type checker. It is private. Offsets count from 0 and rows from 1.
-- Where the world fails, a function returns nil and a message.

---@alias lutra.Type "null"|"bool"|"int"|"uint"|"float"|"symbol"|"text"
---@alias lutra.Unit "instant"|"duration"|"ticks"|"bytes"|"percent"
---@alias lutra.Range { start: integer, stop: integer } # half open

---See Part in include/lutra/write.h.
---@class lutra.Part
---@field literal? string
---@field starts_item? boolean
---@field column? lutra.Column
---@field style? string
---@field scale? integer
---@field least? integer
---@field most? integer
---@field plus? boolean
---@field suffix? string
---@field escape? string
---@field null? string
---@field width? integer
---@field syntax? table # of pairs, to be written as a JSON object
---@field renames? string[] # each old key, then its new one

---@class lutra.Layout
---@field [integer] lutra.Part[]
---@field rows integer
---@field choice? lutra.Column
---@field between? string
---@field trim? boolean

---@class lutra.Bytes
---@operator len: integer
---@field read fun(self, start: integer, stop: integer): string
---@field find fun(self, start: integer, stop: integer, text: string): integer?
---@field span fun(self, start: integer, stop: integer): lutra.Column
---@field decode fun(self, start: integer, stop: integer, codec: string): lutra.Bytes?, any # and where it stopped

---@class lutra.Column
---@operator len: integer
---@field get fun(self, row: integer): any
---@field type fun(self): lutra.Type
---@field unit fun(self): lutra.Unit?
---@field with_unit fun(self, unit?: lutra.Unit): lutra.Column
---@field pack fun(self): string
---@field locate fun(self, place: string): lutra.Column

---See include/lutra/sweep.h: groups, starts, lengths, and perhaps places.
---@alias lutra.Spans (lutra.Column|false|nil)[]

---@class lutra.Rows
---@field add fun(self, ...: any): integer? # the position of a value that does not fit
---@field column fun(self, index: integer): lutra.Column

---Both give the fields, then the names of the alternatives; `scan` adds the lines. Its numbers are
---the lines ignored and rejected, and the range of the first rejected.
---@class lutra.Matcher
---@field scan fun(self, bytes: lutra.Bytes, ranges: lutra.Range[]): lutra.Column[], integer, integer, integer, integer
---@field apply fun(self, texts: lutra.Column, by?: lutra.Column): lutra.Column[]

---@class lutra.Chain
---@field add fun(self, bytes: lutra.Bytes, start: integer, stop: integer): integer?, string? # the size so far
---@field finish fun(self): lutra.Bytes?, string?

---@class lutra.Database
---@field attach fun(self, name: string, schema: string, columns: lutra.Column[], rows: integer)
---@field prepare fun(self, query: string): string?, any # what follows the statement; and, for each column, its name and declared type
---@field parameters fun(self): string[]
---@field run fun(self, values: lutra.Column[]): lutra.Column[]?, string?

---@class lutra.Core
---@field version string
---@field open fun(path: string, name: string, unpack: boolean): lutra.Bytes?, string?
---@field from_text fun(text: string, name: string, first_line: integer): lutra.Bytes?, string?
---@field chain fun(): lutra.Chain
---@field frame fun(framing: table, bytes: lutra.Bytes, ranges: lutra.Range[]): lutra.Column, lutra.Column, lutra.Column # records, gaps, their sizes
---@field read_records fun(fields: table[], spans: lutra.Column): lutra.Column[]
---@field run fun(arguments: string[], name: string): lutra.Bytes?, any, integer # what it printed, to each stream, and its status
---@field read_fields fun(syntax: table, columns: table[], wanted: table[], texts: lutra.Column): lutra.Column[]
---@field split_pairs fun(syntax: table, text: string): string[]
---@field constant fun(value: any, rows: integer): lutra.Column
---@field rows fun(columns: lutra.Column[], rows: integer): fun(): integer, any, any
---@field unpack fun(bytes: string, at: integer, type: lutra.Type, rows: integer): lutra.Column, integer
---@field builder fun(types: lutra.Type[]): lutra.Rows
---@field matcher fun(fields: table[], alternatives: table[]): lutra.Matcher
---@field evaluate fun(value: lutra.Value, rows: integer): lutra.Column?, string?
---@field take fun(columns: table<any, lutra.Column>, picks: lutra.Column, rows: integer): table<any, lutra.Column>
---@field table fun(listed: integer, keyed: integer): table # empty, with room
---@field copy fun(map: table): table
---@field concat fun(parts: lutra.Column[]): lutra.Column
---@field where fun(condition: lutra.Column): lutra.Column
---@field where_inverted fun(condition: lutra.Column): lutra.Column, lutra.Column # the rows, and each row's place among them
---@field sort fun(keys: lutra.Column[], descending: boolean[], rows: integer): lutra.Column
---@field group fun(keys: lutra.Column[], rows: integer): lutra.Column, lutra.Column
---@field join fun(left: lutra.Column[], left_rows: integer, right: lutra.Column[], right_rows: integer): lutra.Column, lutra.Column
---@field fold fun(fold: string, values: lutra.Column, groups: lutra.Column, per_million?: integer): lutra.Column?, string?
---@field concat_groups fun(symbols: lutra.Column, groups: lutra.Column, separator: string): lutra.Column
---@field running fun(fold: string, values: lutra.Column, groups: lutra.Column): lutra.Column?, string?
---@field neighbours fun(groups: lutra.Column, following: boolean): lutra.Column
---@field pair fun(groups: lutra.Column, opens: lutra.Column, closes: lutra.Column): lutra.Column, lutra.Column, lutra.Column
---@field lanes fun(groups: lutra.Column, starts: lutra.Column, stops: lutra.Column, depths: lutra.Column): lutra.Column
---@field number_keys fun(left: lutra.Column[], left_rows: integer, right: lutra.Column[], right_rows: integer): lutra.Column, lutra.Column
---@field ascend fun(first: lutra.Column, second: lutra.Column): boolean
---@field latest fun(left: lutra.Spans, right: lutra.Spans): lutra.Column[]?, string? # the right rows
---@field intersect fun(left: lutra.Spans, right: lutra.Spans): lutra.Column[]?, string? # rows, starts, lengths, right rows
---@field subtract fun(left: lutra.Spans, right: lutra.Spans): lutra.Column[]?, string? # rows, starts, lengths
---@field unite fun(spans: lutra.Spans): lutra.Column[]?, string? # likewise
---@field cut fun(spans: lutra.Spans, width: integer): lutra.Column[]?, string? # likewise
---@field nest fun(spans: lutra.Spans): lutra.Column[]?, string? # depths, parents, self times
---@field write fun(file: file*, layout: lutra.Layout): boolean?, string?
---@field splice fun(file: file*, layout: lutra.Layout, bytes: lutra.Bytes, ranges: lutra.Range[], lines: lutra.Column): boolean?, string?
---@field memory_file fun(): file*?, string? # its `close` gives what was written
---@field measure fun(layout: lutra.Layout): integer
---@field width fun(text: string): integer
---@field format_cell fun(part: lutra.Part): string
---@field create fun(pattern: string, target?: string): file*?, string # the file and its path
---@field finish_file fun(path: string, target?: string): boolean?, string? # renames, or else removes
---@field flush fun(file: file*): boolean?, string?
---@field real_path fun(path: string): string?
---@field file_state fun(path: string): string? # what changes when a plain file does
---@field concluded fun(status: integer) # for a process that a script ends with status 0
---@field progress fun(label?: string): string # the label before
---@field jobs fun(count?: integer): integer
---@field memory fun(bytes?: integer): integer # the budget
---@field hash fun(text: string): string # 32 hexadecimal digits
---@field now fun(): integer # ns, monotonic
---@field keep_caller fun(f: function, class?: table, otherwise?: function): function
---@field catch_interrupts fun(raised: any): boolean # whether there was one since the last call
---@field watch_coroutine fun(thread: thread)
---@field terminal_size fun(file: file*): integer?, integer? # columns and lines
---@field start_editing fun(complete: (fun(before: string): string[]), history?: string)
---@field read_line fun(prompt: string): string?
---@field remember_line fun(line: string, history?: string)
---@field database fun(): lutra.Database
local core = {}

return core
