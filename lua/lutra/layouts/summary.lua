-- How `lutra summary` looks as text.
local lutra = require "lutra"

---A heading and its table.
---@alias lutra.Section { [1]: string, [2]: lutra.Table }

---@param file file*
---@param facts lutra.Fact[]
---@param sections lutra.Section[]
return function(file, facts, sections)
  local rows = lutra.builder { "name", "shown" }
  local width = 20
  for _, fact in ipairs(facts) do
    width = math.max(width, math.min(#fact[1] + 1, 48))
    rows:add(fact[1], lutra.show(fact[2], fact[3]))
  end
  lutra.template(("{name|terminal|<%d} {shown}\n"):format(width)):write(file, rows:finish())
  for _, section in ipairs(sections) do
    if #section[2] > 0 then
      file:write("\n", section[1], "\n")
      section[2]:write(file)
    end
  end
end
