# What snmp_exporter's format has, and its own snmp.yml uses little or not at all.
auths:
  monitor: {version: 3, username: monitor, security_level: authPriv, auth_protocol: SHA, password: sign-here, priv_protocol: AES, priv_password: keep-quiet}
  stranger: {version: 3, username: stranger}

modules:
  rare:
    max_repetitions: 7
    timeout: 1s
    retries: 8
    get: [1.3.6.1.4.1.32473.1.1.0, 1.3.6.1.4.1.32473.1.2.0, 1.3.6.1.4.1.32473.1.99.0]
    walk: [1.3.6.1.4.1.32473.1.3.0, 1.3.6.1.4.1.32473.2, 1.3.6.1.4.1.32473.3, 1.3.6.1.4.1.32473.4]
    metrics:
      - {name: scaled, oid: 1.3.6.1.4.1.32473.1.1, type: gauge, help: 'A \ and "quotes"', scale: 0.1, offset: -273.15}
      - {name: double, oid: 1.3.6.1.4.1.32473.1.2, type: Double, help: a}
      - {name: leaf, oid: 1.3.6.1.4.1.32473.1.3, type: counter, help: a, scale: 8}
      - {name: ntp, oid: 1.3.6.1.4.1.32473.2.1, type: NTPTimeStamp, help: a}
      - {name: date, oid: 1.3.6.1.4.1.32473.2.2, type: DateAndTime, help: a, offset: 1}
      - {name: written, oid: 1.3.6.1.4.1.32473.2.3, type: ParseDateAndTime, help: a, datetime_pattern: '%m/%d/%Y'}
      - {name: bits, oid: 1.3.6.1.4.1.32473.2.4, type: Bits, help: a, enum_values: {0: first, 7: eighth, 9: tenth, 70: far}}
      - {name: states, oid: 1.3.6.1.4.1.32473.2.5, type: EnumAsStateSet, help: a, enum_values: {-1: below, 1: "on", 2: "off"}}
      - {name: six, oid: 1.3.6.1.4.1.32473.2.6, type: InetAddressIPv6, help: a, scale: 2}
      - {name: addressType, oid: 1.3.6.1.4.1.32473.2.7, type: gauge, help: a, enum_values: {1: a, 2: b, 3: c}}
      - {name: address, oid: 1.3.6.1.4.1.32473.2.8, type: InetAddress, help: a}
      - {name: portType, oid: 1.3.6.1.4.1.32473.2.9, type: EnumAsInfo, help: a, enum_values: {1: a, 3: b, 4: c, 5: d}}
      - {name: port, oid: 1.3.6.1.4.1.32473.2.10, type: LldpPortId, help: a}
      - name: volts
        oid: 1.3.6.1.4.1.32473.2.11
        type: DisplayString
        help: a
        regex_extracts:
          "": [{regex: '(-?[0-9.]+).*'}, {regex: '.*', value: "-1"}]
          Tenths: [{regex: '(?P<whole>\d+)\.(\d).*', value: '${whole}$2'}]
      - name: byAddress
        oid: 1.3.6.1.4.1.32473.3.1
        type: counter
        help: a
        indexes:
          - {labelname: row, type: gauge}
          - {labelname: peer, type: InetAddress}
          - {labelname: port, type: LldpPortId}
          - {labelname: local, type: InetAddressMissingSize}
      - name: byBytes
        oid: 1.3.6.1.4.1.32473.3.2
        type: Float
        help: a
        indexes:
          - {labelname: row, type: Integer32}
          - {labelname: four, type: InetAddressIPv4}
          - {labelname: six, type: InetAddressIPv6}
          - {labelname: fixed, type: OctetString, fixed_size: 3}
          - {labelname: kind, type: EnumAsInfo, enum_values: {1: one}}
          - {labelname: name, type: DisplayString, implied: true}
      - name: chained
        oid: 1.3.6.1.4.1.32473.4.1
        type: gauge
        help: a
        indexes: [{labelname: slot, type: gauge}, {labelname: key, type: DisplayString}]
        lookups:
          - {labels: [slot], labelname: entity, oid: 1.3.6.1.4.1.32473.4.2, type: gauge}
          - {labels: [entity], labelname: entityName, oid: 1.3.6.1.4.1.32473.4.3, type: DisplayString}
          - {labels: [slot, key], labelname: key, oid: 1.3.6.1.4.1.32473.4.4, type: PhysAddress48}
          - {labels: [], labelname: entity}

  rare_filter:
    max_repetitions: 0
    walk: [1.3.6.1.4.1.32473.4.2]
    filters:
      - {oid: 1.3.6.1.4.1.32473.4.2, targets: [1.3.6.1.4.1.32473.4.2], values: ['[02468]$', '^1']}
    metrics:
      - {name: filtered, oid: 1.3.6.1.4.1.32473.4.2, type: gauge, help: a, indexes: [{labelname: slot, type: gauge}]}
