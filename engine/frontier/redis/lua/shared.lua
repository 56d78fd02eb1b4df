-- What a job has only once: limits and cookies. These operations go to its first partition.

-- reserve returns 1 if the key holds one of the limit's units, and takes one for it if any is left.
function ops.reserve()
  local name, key, limit, counted = text(), text(), number(), number()
  local grant = struct.pack('s', name) .. key
  if call('SISMEMBER', GRANTS, grant) == 1 then
    return 1
  end
  local used = max(tonumber(call('HGET', META, 'used:' .. name)) or 0, counted)
  if used >= limit then
    return 0
  end
  call('SADD', GRANTS, grant)
  call('HSET', META, 'used:' .. name, integer(used + 1))
  return 1
end

-- setCookies stores changes, and returns the versions before and after them. A value begins with + or, if it is a
-- deletion, with -. Versions follow the clock, so that they rise even after the server has forgotten the latest.
function ops.setCookies()
  local before = tonumber(call('ZRANGE', COOKIE_LOG, -1, -1, 'WITHSCORES')[2]) or 0
  local version = max(before, now)
  for _ = 1, number() do
    local key, value = text(), text()
    version = version + 1
    call('HSET', COOKIES, key, value)
    call('ZADD', COOKIE_LOG, version, key)
  end
  job.cookies = max(job.cookies, version)
  return {before, version}
end

-- getCookies returns up to n changes after a version, as keys and values, and the version of the last.
function ops.getCookies()
  local version, n, changes = number(), number(), {}
  local log = call('ZRANGEBYSCORE', COOKIE_LOG, version + 1, '+inf', 'WITHSCORES', 'LIMIT', 0, n)
  for i = 1, #log, 2 do
    changes[i], changes[i + 1], version = log[i], call('HGET', COOKIES, log[i]), tonumber(log[i + 1])
  end
  return {changes, version}
end
