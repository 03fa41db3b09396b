-- ftrace text with distinct times: in order of time, and with each CPU's lines together, as text that
-- was joined from per_cpu/*/trace has them. A loss line stays before its CPU's next event.
return function(text)
  local in_time, by_cpu, cpus, count = {}, {}, {}, 0
  for line in text:gmatch "[^\n]+" do
    local cpu = tonumber(line:match "^CPU:(%d+)" or line:match "%s%[(%d+)%]%s")
    if cpu then
      count = count + 1
      in_time[count] =
        line:gsub("%d+%.%d+: ", ("%d.%06d: "):format(100 + count // 1000000, count % 1000000), 1)
      cpus[#cpus + 1] = not by_cpu[cpu] and cpu or nil
      by_cpu[cpu] = by_cpu[cpu] or {}
      table.insert(by_cpu[cpu], in_time[count])
    end
  end
  table.sort(cpus)
  for index, cpu in ipairs(cpus) do
    cpus[index] = table.concat(by_cpu[cpu], "\n")
  end
  return table.concat(in_time, "\n") .. "\n", table.concat(cpus, "\n") .. "\n"
end
