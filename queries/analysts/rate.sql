select cast(sum({{ numerator }}) as double) / sum({{ denominator }})
from {{ report }}
where {{ rows }} and date between '{{ first }}' and '{{ last }}'
  and ({{ numerator }}) is not null and ({{ denominator }}) <> 0
