"""Reading a team's own decision records, such as ADRs, and the list that says where they are."""
