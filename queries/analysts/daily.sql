select cast(sum({{ numerator }}) as double) / count(distinct date)
from {{ report }}
where {{ rows }} and date between '{{ first }}' and '{{ last }}'
  and ({{ numerator }}) is not null
