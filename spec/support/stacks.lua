-- Reads the tables of sampled stacks row by row, apart from the analysis that sums them.
local assert = require "luassert"

local stacks = {}

-- For each row of `samples` or `waits`: the names of its stack, the root first.
function stacks.paths(trace, rows)
  local nodes, paths = trace.stacks:records(), {}
  for row, id in (rows or trace.samples):rows "stack" do
    local names = {}
    while id do
      table.insert(names, 1, nodes[id].name)
      id = nodes[id].parent
    end
    paths[row] = names
  end
  return paths
end

function stacks.texts(trace, rows)
  local texts = {}
  for row, names in ipairs(stacks.paths(trace, rows)) do
    texts[row] = table.concat(names, ";")
  end
  return texts
end

function stacks.frames(trace)
  local frames, counts = 0, trace.samples:values "count"
  for row, names in ipairs(stacks.paths(trace)) do
    frames = frames + #names * counts[row]
  end
  return frames
end

-- Checks how many samples `lutra functions` gives some functions, by self and by total.
function stacks.expect(trace, selves, totals, options)
  local rows = trace:run("functions", options or { top = 0 })
  for column, right in pairs { self_samples = selves, total_samples = totals } do
    local found = {}
    for name in pairs(right) do
      found[name] = rows:where("name == $name", { name = name }):value(("sum(%s)"):format(column))
    end
    assert.same(right, found)
  end
end

return stacks
