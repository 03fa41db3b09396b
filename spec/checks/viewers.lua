-- lutra's outputs in the programs that read them. `scripts/dev check viewers` installs those.
local dkjson = require "dkjson"
local host = require "spec.support.host"
local lutra = require "lutra"
local samples = require "spec.support.samples"

local function node(script, ...)
  local words = { "node", host.root .. "/spec/checks/" .. script, ... }
  for index, word in ipairs(words) do
    words[index] = host.quote(word)
  end
  local result = host.shell(table.concat(words, " "))
  assert.equal(0, result.status, result.out .. result.err)
  return result.out
end

local function written(command, ...)
  local path = host.folder() .. "/out.html"
  assert.equal(0, host.run(command, "-o", path, ...).status)
  return path
end

describe("Perfetto's trace processor", function()
  local QUERY = [[select json_object(
    'errors', (select ifnull(group_concat(name), '') from stats where value > 0 and severity <> 'info'),
    'count', count(*), 'total', ifnull(sum(dur), 0), 'flows', (select count(*) from flow),
    'counters', (select count(*) from counter)
  ) from slice where category not like 'lutra.%']]

  local function loaded(path)
    return dkjson.decode(node("perfetto.js", assert(os.getenv "PERFETTO"), path, QUERY))
  end

  local paths = { samples.overlapping(300, 200) }
  for index, name in ipairs(samples.TIMED) do
    paths[index + 1] = host.sample(name)
  end
  paths[#paths + 1] = host.shared "ftrace/corpus/ohos5_ffrt.ftrace.zst"
  for _, path in ipairs(paths) do
    it("finds lutra's slices in the export of " .. path .. " #warns", function()
      local trace = lutra.open(path)
      local runs = trace:has "task_spans" and trace.task_spans:where "state == 'running'"
      assert.same({
        errors = "",
        count = #trace.slices,
        total = trace.slices:value "sum(dur)",
        flows = runs and #runs - #runs:group "task" or 0,
        counters = #trace.counters,
      }, loaded(written("export", path)))
    end)
  end

  it("has an error statistic for a wrong export", function()
    local wrong =
      host.file '{"traceEvents":[{"ph":"X","pid":1,"tid":1,"ts":0,"dur":1,"name":"a","bind_id":1}]}'
    assert.not_equal("", loaded(wrong).errors)
  end)
end)

describe("Chromium", function()
  local HOSTILE =
    { "<script>", "</script><script>alert(1)</script>", '"><img src=x onerror=alert(1)>' }
  local reports, found =
    { written("report", samples.named(HOSTILE), samples.named { "a", table.unpack(HOSTILE) }) }, {}
  for index, name in ipairs(samples.ALL) do
    reports[index + 1] = written("report", host.sample(name))
  end
  for line in
    node("browser.js", assert(os.getenv "CHROMIUM"), table.unpack(reports)):gmatch "[^\n]+"
  do
    found[#found + 1] = dkjson.decode(line)
  end

  for index = 1, #reports do
    it(
      "shows the report on "
        .. (samples.ALL[index - 1] or "two traces")
        .. " with no error or request, and sorts it",
      function()
        local page = found[index]
        assert.same(
          { {}, {}, 1, 0 },
          { page.errors, page.requests, page.scripts, page.sorting.unsorted }
        )
        assert.is_true(page.sorting[index <= 3 and "reordered" or "columns"] > 0)
        assert.not_equal(page.backgrounds[1], page.backgrounds[2])
      end
    )
  end

  it("shows markup in a name as text", function()
    local cells = "\n" .. table.concat(found[1].cells, "\n") .. "\n"
    for _, name in ipairs(HOSTILE) do
      assert.matches("\n" .. name .. "\n", cells, 1, true)
    end
  end)
end)
