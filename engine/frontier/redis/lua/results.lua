-- Results. A lease is its mark in LEASES, so a result whose mark is gone changes nothing: that is the fence.

local counts = {} -- to add to TALLY when the exchange ends

local function saveTally()
  for counter, n in pairs(counts) do
    call('HINCRBY', TALLY, counter, integer(n))
  end
end

-- readState reads values of the job's state, and keeps them if they count.
local function readState(counted)
  for _ = 1, number() do
    local key, value = text(), text()
    if counted then
      call('HSET', STATE, key, value)
    end
  end
end

local function readTally(counted)
  for _ = 1, number() do
    local counter, n = text(), number()
    if counted then
      counts[counter] = (counts[counter] or 0) + n
    end
  end
end

-- apply takes a step of a leased entry. The response is empty if there is none or it is stored already.
local function apply(step, mark, entry, place, delay, body, response)
  local nameEnd = entry:find('\0', 1, true)
  local head = entry:sub(nameEnd + 19, nameEnd + 35)
  if response ~= '' then
    call('HSET', RESPONSES, idOf(head), response)
  elseif hasResponse(head) and not hasResponse(body) then
    call('HDEL', RESPONSES, idOf(head))
  end

  if step == 'advance' then
    call('HSET', LEASES, mark, entry:sub(1, nameEnd + 18) .. body)
    return
  end
  call('HDEL', LEASES, mark)
  if job.levels then
    countOut(hostOf(entry), entry, -1)
  end
  if step == 'requeue' then
    local from, to = hostOf(entry), hostOf(place)
    requeue(to, place .. (from == to and numberOf(from, entry) or newNumber()) .. body, delay)
    return
  end
  job.pending = job.pending - 1
  if step == 'fail' then
    call('HSET', FAILED, idOf(head), body)
  end
end

-- settle records results, and returns a 1 for each that counted and a 0 for each whose lease was lost.
function ops.settle()
  local counted = {}
  for i = 1, number() do
    local step, mark = text(), text()
    local place, delay, body, response = '', 0, '', ''
    if step ~= 'done' then
      place, delay, body, response = text(), number(), text(), text()
    end
    local entry = call('HGET', LEASES, mark)
    if entry then
      apply(step, mark, entry, place, delay, body, response)
    end
    readTally(entry)
    readState(entry)
    counted[i] = entry and 1 or 0
  end
  return counted
end

function ops.save()
  readState(true)
end

-- retry queues failed requests again, and returns a 1 for each that was still among the failed.
function ops.retry()
  local queued = {}
  for i = 1, number() do
    local place, body, counter = text(), text(), text()
    queued[i] = call('HDEL', FAILED, idOf(body))
    if queued[i] == 1 then
      addNew(place, 0, body)
      counts[counter] = (counts[counter] or 0) - 1
    end
  end
  return queued
end
