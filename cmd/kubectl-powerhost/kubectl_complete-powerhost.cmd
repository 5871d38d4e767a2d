@kubectl-powerhost __complete %*
