- insert:
    - id: dsh-foreman
      name: dsh-foreman
