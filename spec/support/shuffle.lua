-- Runs a seeded, random sequence of operations, iterations and collections on views that share their
-- columns, beside plain Lua lists that say what each must hold. Prints how many cells it compared.
--
-- usage: lutra shuffle.lua SEED STEPS
local lutra = require "lutra"

local seed, steps = math.tointeger(arg[1]), math.tointeger(arg[2])
math.randomseed(seed)

local ROWS, KEPT, COLUMNS = 3000, 10, { "n", "key", "text" }
local compared = 0

local function expect(wanted, found)
  compared = compared + 1
  if wanted ~= found then
    error(("seed %d: expected %s, but found %s"):format(seed, wanted, found), 2)
  end
end

local function fresh()
  local lines, list = {}, {}
  for row = 1, ROWS do
    list[row] = { n = math.random(1000), key = math.random(7), text = "t" .. math.random(50) }
    lines[row] = ("%d %d %s\n"):format(list[row].n, list[row].key, list[row].text)
  end
  local rule = lutra.rule "{n:int} {key:id} {text:rest}"
  return { rows = lutra.source_of(table.concat(lines)):match(rule), list = list }
end

local views, loops = { fresh() }, {}

local function any(list)
  return list[math.random(#list)]
end

local function keep(rows, list)
  views[math.random(math.min(#views + 1, KEPT))] = { rows = rows, list = list }
end

local function sum_of(list)
  local sum = 0
  for _, record in ipairs(list) do
    sum = sum + record.n
  end
  return sum
end

local actions = {}

function actions.start_over()
  local view = fresh()
  keep(view.rows, view.list)
end

-- Few rows of many make a view that is copied on first use.
function actions.filter(view)
  local divisor, list = math.random(2, 6), {}
  for _, record in ipairs(view.list) do
    list[#list + 1] = record.n % divisor == 0 and record or nil
  end
  keep(view.rows:where("n % $divisor == 0", { divisor = divisor }), list)
end

function actions.head(view)
  local count = math.random(0, #view.list)
  keep(view.rows:head(count), table.move(view.list, 1, count, 1, {}))
end

function actions.reverse(view)
  local list = {}
  for row, record in ipairs(view.list) do
    list[#view.list + 1 - row] = record
  end
  keep(view.rows:sort "-row()", list)
end

function actions.share(view)
  keep(view.rows:select(COLUMNS), view.list)
end

function actions.concat(view)
  local other = any(views)
  if #view.list + #other.list <= 2 * ROWS then
    local list = table.move(view.list, 1, #view.list, 1, {})
    keep(view.rows:concat(other.rows), table.move(other.list, 1, #other.list, #list + 1, list))
  end
end

function actions.aggregate(view)
  expect(sum_of(view.list), view.rows:value "sum(n) or 0")
end

function actions.group(view)
  expect(#view.list, view.rows:group({ "key", "text" }, "c = count()"):value "sum(c) or 0")
end

function actions.join(view)
  local joined = view.rows:join(view.rows:group("key", "c = count()"), "key")
  expect(sum_of(view.list), joined:value "sum(c and n) or 0")
end

function actions.join_to_keys(view)
  local other, has_key, found, rest = any(views), {}, {}, {}
  for _, record in ipairs(other.list) do
    has_key[record.n] = true
  end
  for _, record in ipairs(view.list) do
    table.insert(has_key[record.n] and found or rest, record)
  end
  expect(sum_of(rest), view.rows:anti_join(other.rows, "n"):value "sum(n) or 0")
  keep(view.rows:semi_join(other.rows, "n"), found)
end

function actions.distinct(view)
  local seen, list = {}, {}
  for _, record in ipairs(view.list) do
    if not seen[record.n] then
      seen[record.n] = true
      table.insert(list, record)
    end
  end
  keep(view.rows:distinct "n", list)
end

function actions.rename(view)
  local swap = { n = "key", key = "n" }
  keep(view.rows:rename(swap):rename(swap), view.list)
end

function actions.branch(view)
  keep(view.rows:with "text = if key > 3 then text else tostring(text) end", view.list)
end

function actions.enclose(view)
  local spans = view.rows:select("ts = n", "dur = 1", "found = n")
  expect(sum_of(view.list), view.rows:select("ts = n"):enclosing(spans):value "sum(found) or 0")
end

function actions.query_texts(view)
  local query = "select count(*) as c from t where stem(text) = 't#'"
  expect(#view.list, lutra.sql(query, { t = view.rows }):get "c")
end

function actions.query(view)
  expect(sum_of(view.list), lutra.sql("select total(n) as s from t", { t = view.rows }):get "s")
end

function actions.write(view)
  expect(#view.list + 1, select(2, view.rows:render("csv"):gsub("\n", "")))
end

function actions.begin_loop(view)
  local loop = { step = view.rows:rows(table.unpack(COLUMNS)), row = 0, list = view.list }
  loops[math.random(math.min(#loops + 1, KEPT))] = loop
end

function actions.go_on()
  for _, loop in ipairs(loops) do
    for _ = 1, math.min(20, #loop.list - loop.row) do
      local row, n, key, text = loop.step(nil, loop.row)
      local record = loop.list[row]
      expect(record.n, n)
      expect(record.key, key)
      expect(record.text, text)
      loop.row = row
    end
  end
end

function actions.collect()
  collectgarbage(any { "collect", "step" })
end

-- A finaliser runs at some later allocation, which may be in the middle of another operation.
function actions.use_from_finaliser()
  setmetatable({}, {
    __gc = function()
      for _, view in ipairs(views) do
        view.rows:group(COLUMNS)
      end
    end,
  })
end

local names = {}
for name in pairs(actions) do
  names[#names + 1] = name
end
table.sort(names)

for _ = 1, steps do
  actions[any(names)](any(views))
end
views = {}
print(compared)
