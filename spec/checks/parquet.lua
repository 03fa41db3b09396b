-- Parquet files as DuckDB and pyarrow read them. `scripts/dev check parquet` installs those.
local data = require "spec.support.data"
local dkjson = require "dkjson"
local host = require "spec.support.host"
local lutra = require "lutra"
local samples = require "spec.support.samples"

local NULL, DUCKDB, PYTHON = data.NULL, assert(os.getenv "DUCKDB"), assert(os.getenv "PYTHON")

local function run(text, folder)
  local result = host.shell(text, folder)
  assert.equal(0, result.status, result.err)
  return result.out
end

-- Integers past 63 bits would become floats.
local function records(lines)
  local found = {}
  for line in lines:gmatch "[^\n]+" do
    found[#found + 1] = assert(
      dkjson.decode(
        (line:gsub('([^\\]": ?)(%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d+)([,}])', '%1"%2"%3'))
      )
    )
  end
  return found
end

-- Both readers must find in each NAME.parquet of the folder what lutra writes of that table in JSON.
local function compare(folder, tables)
  local copies = {}
  for name in pairs(tables) do
    copies[#copies + 1] = ("copy (from '%s.parquet') to '%s.duck' (format json);"):format(
      name,
      name
    )
  end
  run(("%s -c %s"):format(DUCKDB, host.quote(table.concat(copies))), folder)
  run(("%s %s/spec/checks/parquet.py *.parquet"):format(PYTHON, host.quote(host.root)), folder)
  for name, rows in pairs(tables) do
    local expected, units = records(rows:render "jsonl"), {}
    for _, column in ipairs(rows:columns()) do
      units[column.name] = column.unit
    end
    local from_arrow = records(host.read(folder .. "/" .. name .. ".parquet.arrow"))
    assert.same(units, table.remove(from_arrow, 1), name)
    assert.same(expected, from_arrow, name)
    assert.same(expected, records(host.read(folder .. "/" .. name .. ".duck")), name)
  end
end

local function saved(tables)
  local folder = host.folder()
  for name, rows in pairs(tables) do
    host.write(folder .. "/" .. name .. ".parquet", rows:render "parquet")
  end
  return folder
end

describe("DuckDB and pyarrow #warns", function()
  local names = {
    "chrome/rank0.json",
    "ctf/types_2",
    "tracedat/07_instances_v6.dat",
    "hitrace/01_nameless_switches.sys",
    "perfetto/01_compact_sched.pftrace",
  }
  for _, name in ipairs(table.move(samples.ALL, 1, #samples.ALL, #names + 1, names)) do
    it("read every table of " .. name, function()
      local folder, trace, tables = host.folder(), lutra.open(host.sample(name)), {}
      assert.equal(0, host.run("export", host.sample(name), "--as", "parquet", "-o", folder).status)
      for _, own in ipairs(trace:tables()) do
        if not trace:is_personal(own) then
          tables[own] = trace[own]
        end
      end
      compare(folder, tables)
    end)
  end

  it("read nulls, extreme and unsigned integers, invalid text, and no rows", function()
    local rows = data
      .table({ "i:int", "u:uint", "f:float", "b:bool", "t:text", "ts:instant" }, {
        { math.mininteger, -1, -1.5e300, true, "caf\u{e9}\0", 1798278930486364482 },
        { NULL, NULL, NULL, NULL, NULL, NULL },
        { math.maxinteger, 0, 0.1, false, "bad\xff", -1 },
        { 0, math.mininteger, 5e-324, true, "", 0 },
      })
      :with "nothing = nil"
    local tables = { rows = rows, none = rows:head(0), nulls = rows:head(2):tail(1) }
    local folder = saved(tables)
    compare(folder, tables)
    local query = "select u, t from 'rows.parquet' where u > 9223372036854775808 or i > 5"
    assert.equal(
      "u,t\n0,bad\u{fffd}\n",
      run(("%s -csv -c %s"):format(DUCKDB, host.quote(query)), folder)
        :gsub('"', "")
        :gsub("\n18446744073709551615,[^\n]*", "", 1) .. ""
    )
  end)

  it(
    "read many row groups and pages, with and without dictionaries, and skip none that a filter needs",
    function()
      local count = 300000
      local rows = lutra.source_of(("x"):rep(count)):match(lutra.record { size = 1 }):select {
        "n = row()",
        "few = n % 3 > 0 and 'name ' .. n % 300",
        "many = n % 7 > 0 and 'a longer name, to fill several pages ' .. n",
        "odd = n % 2 == 1",
      }
      local folder = saved { rows = rows }
      local query =
        [[select count(*), sum(n), count(*) filter (few is distinct from (case when n % 3 > 0 then 'name ' || n % 300 end)
      or many is distinct from (case when n % 7 > 0 then 'a longer name, to fill several pages ' || n end) or odd <> (n % 2 = 1)),
      (select count(*) from 'rows.parquet' where n between 131072 and 131073) from 'rows.parquet']]
      assert.equal(
        ("%d,%d,0,2\n"):format(count, count * (count + 1) // 2),
        run(("%s -csv -noheader -c %s"):format(DUCKDB, host.quote(query)), folder)
      )
      run(
        ("%s %s/spec/checks/parquet.py rows.parquet"):format(PYTHON, host.quote(host.root)),
        folder
      )
      assert.is_true(
        host
          .read(folder .. "/rows.parquet.arrow")
          :gsub("^[^\n]*\n", "")
          :gsub('([:,]) "', '%1"')
          :gsub('": ', '":') == rows:render "jsonl"
      )
    end
  )

  it("and pandas run the manual's example", function()
    local page = host.read(host.root .. "/docs/guides/export.md")
    local folder = host.folder()
    host.write(
      folder .. "/example.py",
      page:match "```python\n(.-)```" .. "print(len(slices), slices.ts.dtype)"
    )
    local shell = "ln -s %s/spec .; %s; %s example.py"
    assert.equal(
      "79 int64[pyarrow]\n",
      run(
        shell:format(host.quote(host.root), page:match "\n%$ (lutra table [^\n]*)", PYTHON),
        folder
      )
    )
  end)
end)
