-- Fuzz targets for the parsers. Each has `seeds`, and `try`, which raises on a finding.
local cjson = require "cjson"
local common = require "spec.fuzz.common"
local lutra = require "lutra"

local targets = {}

-- A description may be refused, but not by an error of Lua's own, which would be a fault of ours.
local function unless_refused(f, ...)
  local ok, result = pcall(f, ...)
  local message = not ok and tostring(result) or ""
  assert(
    not message:find "^%[lutra[%w._]*%]:%d+:" and not message:find '^[^"]*bad argument',
    message
  )
  return ok and result or nil
end

local function sample_lines(folder, pattern)
  local lines = {}
  for _, text in ipairs(common.contents("spec/samples/" .. folder, ".")) do
    lines[#lines + 1] = text:match("\n([^\n]*" .. pattern .. "[^\n]*)")
  end
  return lines
end

local function as_lines(text)
  return lutra.source_of(text):match(lutra.rule "{text:rest}")
end

-- An input is a template, then lines.
targets.rule = {
  seeds = function()
    local seeds = {}
    for template, lines in pairs {
      ["{comm}-{tid:id} {?({? ?}{pid:id}) ?}[{cpu:int}] {?{f:[%w.]} ?}{ts:seconds}: {name:word}: {p:rest}"] = sample_lines(
        "ftrace",
        "%] "
      ),
      ["[{ts:time_of_day}] (+{_:[%d?.]}) {title:text}: {a:block}, {b:block}"] = sample_lines(
        "pocl",
        "%] "
      ),
      ["{frame:uint},{batch:hex},{ts:ns},{name:[%w_]3+},{?count={n:float}?}{_}"] = sample_lines(
        "utrace",
        ","
      ),
    } do
      for _, line in ipairs(lines) do
        seeds[#seeds + 1] = template .. "\n" .. line
      end
    end
    table.sort(seeds)
    return seeds
  end,
  try = function(input)
    local template, text = input:match "^([^\n]*)\n?(.*)"
    local rule = unless_refused(lutra.rule, template)
    if not rule then
      return
    end
    local rows, tally = lutra.source_of(text):match(rule)
    assert(
      tally.used + tally.ignored + tally.rejected == common.line_count(text),
      "lines do not add up"
    )
    assert(type(rule:explain(text:sub(1, 200):match "[^\n]*")) == "string")
    -- Among many lines, matches are reused by shape. They must be what a few lines get.
    if #text < 300 then
      local both = text:gsub("%d", "9") .. "\n" .. text .. "\n"
      local many = lutra.source_of(both:rep(256)):match(rule)
      assert(
        many:tail(#rows):render "json" == rows:render "json",
        "the shape cache changes a match"
      )
    end
  end,
}

-- An input is a byte of options, then texts.
targets.fields = {
  seeds = function()
    local seeds = {}
    for _, line in ipairs(sample_lines("pocl", "{ ")) do
      seeds[#seeds + 1] = "\15" .. line:match "%b{}[^{]*$"
    end
    for _, line in ipairs(sample_lines("utrace", "=")) do
      seeds[#seeds + 1] = "\17" .. line:match "[%w_]*=.*"
    end
    return seeds
  end,
  try = function(input)
    local bits = input:byte(1) or 0
    local fields = lutra.fields {
      separator = bits & 1 > 0 and ", " or " ",
      sign = bits & 2 > 0 and " = " or "=",
      quote = bits & 4 > 0 and '"' or nil,
      brackets = bits & 8 > 0,
      last = bits & 16 > 0 and "str" or nil,
      octal = bits & 32 > 0,
      { "written", "text", key = "count" },
      { "name", key = { "str", "kernel_name" } },
      { "id", "id", key = "event_id" },
      { "int", "int", key = "count" },
      { "uint", "uint", key = "vs_hash" },
      { "float", "float", key = "size" },
    }
    local rows = as_lines(input:sub(2)):match("text", fields)
    for _, text, written in rows:rows("text", "written") do
      assert(fields:split(text).count == written, "the shape cache changes a value")
    end
    cjson.decode(
      lutra
        .template({ "{text|object}", fields = fields, before = "[", between = ",", after = "]" })
        :render(rows)
    )
  end,
}

-- An input is eight bytes that describe the record, then data.
targets.record = {
  seeds = function()
    local seeds = {}
    for index, bytes in ipairs(common.contents("spec/samples/ascend", "slice_%d+$")) do
      seeds[index] = string.char(
        index % 2 * 64,
        index % 3,
        2,
        index % 8,
        index % 5,
        3,
        7,
        index % 4
      ) .. bytes:sub(1, 512)
    end
    return seeds
  end,
  try = function(input)
    local size, magic, magic_at, width, at, bit, bits, flags = (input .. ("\0"):rep(8)):byte(1, 8)
    local data, integer =
      input:sub(9), ("%s%d"):format(flags & 1 > 0 and "i" or "u", 8 * (width % 8 + 1))
    local record = unless_refused(lutra.record, {
      size = size > 0 and size or "size",
      endian = flags & 2 > 0 and "big" or "little",
      magic = magic > 0 and { data:sub(magic_at + 1, magic_at + magic % 17), at = magic_at } or nil,
      { "size", integer, at = at % 8 },
      { "part", integer, at = at, bit = bit % 8, bits = bits % 64 + 1 },
      { "name", "string", at = at, size = flags & 4 > 0 and bits + 1 or nil },
    })
    if record then
      local rows, tally = lutra.source_of(data):match(record)
      assert(
        rows:value "sum(#raw) or 0" + tally.skipped:value "sum(bytes) or 0" == #data,
        "bytes do not add up"
      )
      cjson.decode(rows:render "json")
    end
  end,
}

local TUNED = lutra.rule { { "switch", extractor = "sched_switch" } }
local TEMPLATE = lutra.rule {
  {
    "switch",
    "prev_comm={prev_comm} prev_pid={prev_tid:id} prev_prio={prev_prio:int} prev_state={prev_state:word} ==> "
      .. "next_comm={next_comm} next_pid={next_tid:id} next_prio={next_prio:int}{? {_:rest}?}",
  },
}

-- What the extractor accepts, the template reads alike.
targets.switch = {
  seeds = function()
    local seeds = sample_lines("ftrace", "prev_comm=")
    for index, line in ipairs(seeds) do
      seeds[index] = line:match "prev_comm=.*"
    end
    return seeds
  end,
  try = function(input)
    local tuned = TUNED:parse(input)
    local general = tuned and TEMPLATE:parse(input)
    -- Only hundreds of blanks in a name can use up the template's backtracking.
    local gave_up = not general and select(2, input:gsub("[ \t]", "")) > 250
    for key, value in pairs(not gave_up and tuned or {}) do
      assert(general and general[key] == value, "the extractor differs in " .. key)
    end
  end,
}

local VALUES = lutra.builder {
  "i:int",
  "u:uint",
  "f:float",
  "name:text",
  "ok:bool",
  "ts:instant",
  "dur:duration",
  "none",
}
VALUES:add(math.mininteger, -1, -1e308, "", true, math.maxinteger, 0)
VALUES:add(math.maxinteger, 0, 1e-308, "\xff=", false, -1, 1)
VALUES:add(-1, 7, 0.5, "name", nil, 0, math.maxinteger)
VALUES:add()
local ROWS = as_lines("a\nb c\n1\n-"):beside(VALUES:finish())

targets.expression = {
  seeds = function()
    local seeds = {}
    for text in common.read("spec/table/expression_spec.lua"):gmatch '%["([^\n]-)"%] =' do
      seeds[#seeds + 1] = text:gsub("%f[%w]n%f[%W]", "i"):gsub("big", "u")
    end
    for text in
      ("sum(dur)|p99_9(f)|concat(name,',')|prev(max(ts))|$list[name]|line(raw)|ts[row()+1]|sub(text,i,-u)|log(f)"):gmatch "[^|]+"
    do
      seeds[#seeds + 1] = text
    end
    return seeds
  end,
  try = function(input)
    local values = { x = 3, list = { name = 1, [7] = 2 } }
    for _, operation in ipairs { "group", "over" } do
      local rows = unless_refused(ROWS[operation], ROWS, "ok", { result = input }, values)
      if rows then
        cjson.decode(rows:sort("result"):render "json")
        rows:render()
      end
    end
  end,
}

return targets
