# The modules and the auth that need no file. The objects are those of RFC 3418 and RFC 2863,
# and their metrics have the names, types and labels that snmp_exporter gives them.
auths:
  public_v2: {version: 2, community: public}

modules:
  system:
    timeout: 2s
    retries: 5
    walk: [1.3.6.1.2.1.1]
    metrics:
      - {name: sysDescr, oid: 1.3.6.1.2.1.1.1, type: DisplayString, help: "What the device says it is."}
      - {name: sysObjectID, oid: 1.3.6.1.2.1.1.2, type: OctetString, help: "The OID by which the maker knows this kind of device."}
      - {name: sysUpTime, oid: 1.3.6.1.2.1.1.3, type: gauge, help: "Hundredths of a second since the agent started, modulo 2^32."}
      - {name: sysContact, oid: 1.3.6.1.2.1.1.4, type: DisplayString, help: "Who looks after the device."}
      - {name: sysName, oid: 1.3.6.1.2.1.1.5, type: DisplayString, help: "The device's name."}
      - {name: sysLocation, oid: 1.3.6.1.2.1.1.6, type: DisplayString, help: "Where the device is."}
      - {name: sysServices, oid: 1.3.6.1.2.1.1.7, type: gauge, help: "The layers that the device serves, with a bit for each."}

  interfaces:
    timeout: 2s
    retries: 5
    walk: [1.3.6.1.2.1.2, 1.3.6.1.2.1.31.1.1]
    metrics:
      - {name: ifNumber, oid: 1.3.6.1.2.1.2.1, type: gauge, help: "Interfaces that the device has."}
      - &interface
        name: ifIndex
        oid: 1.3.6.1.2.1.2.2.1.1
        type: gauge
        help: "The interface's number."
        indexes: [{labelname: ifIndex, type: gauge}]
        lookups:
          - {labels: [ifIndex], labelname: ifAlias, oid: 1.3.6.1.2.1.31.1.1.1.18, type: DisplayString}
          - {labels: [ifIndex], labelname: ifDescr, oid: 1.3.6.1.2.1.2.2.1.2, type: DisplayString}
          - {labels: [ifIndex], labelname: ifName, oid: 1.3.6.1.2.1.31.1.1.1.1, type: DisplayString}
      - {<<: *interface, name: ifMtu, oid: 1.3.6.1.2.1.2.2.1.4, type: gauge, help: "The largest packet, in bytes."}
      - {<<: *interface, name: ifSpeed, oid: 1.3.6.1.2.1.2.2.1.5, type: gauge, help: "Bits a second, or 4294967295 if it is more."}
      - {<<: *interface, name: ifPhysAddress, oid: 1.3.6.1.2.1.2.2.1.6, type: PhysAddress48, help: "The interface's hardware address."}
      - {<<: *interface, name: ifAdminStatus, oid: 1.3.6.1.2.1.2.2.1.7, type: gauge, help: "The state that is wanted: 1 up, 2 down, 3 testing."}
      - {<<: *interface, name: ifOperStatus, oid: 1.3.6.1.2.1.2.2.1.8, type: gauge, help: "The state: 1 up, 2 down, 3 testing, 4 unknown, 5 dormant, 6 not present, 7 lower layer down."}
      - {<<: *interface, name: ifLastChange, oid: 1.3.6.1.2.1.2.2.1.9, type: gauge, help: "sysUpTime when the state last changed."}
      - {<<: *interface, name: ifInOctets, oid: 1.3.6.1.2.1.2.2.1.10, type: counter, help: "Bytes received, in 32 bits."}
      - {<<: *interface, name: ifInUcastPkts, oid: 1.3.6.1.2.1.2.2.1.11, type: counter, help: "Unicast packets received, in 32 bits."}
      - {<<: *interface, name: ifInNUcastPkts, oid: 1.3.6.1.2.1.2.2.1.12, type: counter, help: "Multicast and broadcast packets received."}
      - {<<: *interface, name: ifInDiscards, oid: 1.3.6.1.2.1.2.2.1.13, type: counter, help: "Sound packets that were received and dropped."}
      - {<<: *interface, name: ifInErrors, oid: 1.3.6.1.2.1.2.2.1.14, type: counter, help: "Packets received with errors."}
      - {<<: *interface, name: ifInUnknownProtos, oid: 1.3.6.1.2.1.2.2.1.15, type: counter, help: "Packets received for a protocol that the device lacks."}
      - {<<: *interface, name: ifOutOctets, oid: 1.3.6.1.2.1.2.2.1.16, type: counter, help: "Bytes sent, in 32 bits."}
      - {<<: *interface, name: ifOutUcastPkts, oid: 1.3.6.1.2.1.2.2.1.17, type: counter, help: "Unicast packets to be sent, in 32 bits."}
      - {<<: *interface, name: ifOutNUcastPkts, oid: 1.3.6.1.2.1.2.2.1.18, type: counter, help: "Multicast and broadcast packets to be sent."}
      - {<<: *interface, name: ifOutDiscards, oid: 1.3.6.1.2.1.2.2.1.19, type: counter, help: "Sound packets that were dropped and not sent."}
      - {<<: *interface, name: ifOutErrors, oid: 1.3.6.1.2.1.2.2.1.20, type: counter, help: "Packets that errors kept from being sent."}
      - {<<: *interface, name: ifOutQLen, oid: 1.3.6.1.2.1.2.2.1.21, type: gauge, help: "Packets that wait to be sent."}
      - {<<: *interface, name: ifSpecific, oid: 1.3.6.1.2.1.2.2.1.22, type: OctetString, help: "The OID of the MIB for the interface's medium."}
      - {<<: *interface, name: ifInMulticastPkts, oid: 1.3.6.1.2.1.31.1.1.1.2, type: counter, help: "Multicast packets received, in 32 bits."}
      - {<<: *interface, name: ifInBroadcastPkts, oid: 1.3.6.1.2.1.31.1.1.1.3, type: counter, help: "Broadcast packets received, in 32 bits."}
      - {<<: *interface, name: ifOutMulticastPkts, oid: 1.3.6.1.2.1.31.1.1.1.4, type: counter, help: "Multicast packets to be sent, in 32 bits."}
      - {<<: *interface, name: ifOutBroadcastPkts, oid: 1.3.6.1.2.1.31.1.1.1.5, type: counter, help: "Broadcast packets to be sent, in 32 bits."}
      - {<<: *interface, name: ifHCInOctets, oid: 1.3.6.1.2.1.31.1.1.1.6, type: counter, help: "Bytes received."}
      - {<<: *interface, name: ifHCInUcastPkts, oid: 1.3.6.1.2.1.31.1.1.1.7, type: counter, help: "Unicast packets received."}
      - {<<: *interface, name: ifHCInMulticastPkts, oid: 1.3.6.1.2.1.31.1.1.1.8, type: counter, help: "Multicast packets received."}
      - {<<: *interface, name: ifHCInBroadcastPkts, oid: 1.3.6.1.2.1.31.1.1.1.9, type: counter, help: "Broadcast packets received."}
      - {<<: *interface, name: ifHCOutOctets, oid: 1.3.6.1.2.1.31.1.1.1.10, type: counter, help: "Bytes sent."}
      - {<<: *interface, name: ifHCOutUcastPkts, oid: 1.3.6.1.2.1.31.1.1.1.11, type: counter, help: "Unicast packets to be sent."}
      - {<<: *interface, name: ifHCOutMulticastPkts, oid: 1.3.6.1.2.1.31.1.1.1.12, type: counter, help: "Multicast packets to be sent."}
      - {<<: *interface, name: ifHCOutBroadcastPkts, oid: 1.3.6.1.2.1.31.1.1.1.13, type: counter, help: "Broadcast packets to be sent."}
      - {<<: *interface, name: ifLinkUpDownTrapEnable, oid: 1.3.6.1.2.1.31.1.1.1.14, type: gauge, help: "Whether a change of state sends a trap: 1 yes, 2 no."}
      - {<<: *interface, name: ifHighSpeed, oid: 1.3.6.1.2.1.31.1.1.1.15, type: gauge, help: "Millions of bits a second."}
      - {<<: *interface, name: ifPromiscuousMode, oid: 1.3.6.1.2.1.31.1.1.1.16, type: gauge, help: "Whether it takes packets for other stations: 1 yes, 2 no."}
      - {<<: *interface, name: ifConnectorPresent, oid: 1.3.6.1.2.1.31.1.1.1.17, type: gauge, help: "Whether it has a physical connector: 1 yes, 2 no."}
      - {<<: *interface, name: ifCounterDiscontinuityTime, oid: 1.3.6.1.2.1.31.1.1.1.19, type: gauge, help: "sysUpTime when its counters last jumped."}
      - <<: *interface
        name: ifType
        oid: 1.3.6.1.2.1.2.2.1.3
        type: EnumAsInfo
        help: "The kind of interface, by its name in IANA's registry."
        enum_values: {
          1: other, 2: regular1822, 3: hdh1822, 4: ddnX25, 5: rfc877x25, 6: ethernetCsmacd, 7: iso88023Csmacd, 8: iso88024TokenBus,
          9: iso88025TokenRing, 10: iso88026Man, 11: starLan, 12: proteon10Mbit, 13: proteon80Mbit, 14: hyperchannel, 15: fddi, 16: lapb,
          17: sdlc, 18: ds1, 19: e1, 20: basicISDN, 21: primaryISDN, 22: propPointToPointSerial, 23: ppp, 24: softwareLoopback, 25: eon,
          26: ethernet3Mbit, 27: nsip, 28: slip, 29: ultra, 30: ds3, 31: sip, 32: frameRelay, 33: rs232, 34: para, 35: arcnet,
          36: arcnetPlus, 37: atm, 38: miox25, 39: sonet, 40: x25ple, 41: iso88022llc, 42: localTalk, 43: smdsDxi, 44: frameRelayService,
          45: v35, 46: hssi, 47: hippi, 48: modem, 49: aal5, 50: sonetPath, 51: sonetVT, 52: smdsIcip, 53: propVirtual, 54: propMultiplexor,
          55: ieee80212, 56: fibreChannel, 57: hippiInterface, 58: frameRelayInterconnect, 59: aflane8023, 60: aflane8025, 61: cctEmul,
          62: fastEther, 63: isdn, 64: v11, 65: v36, 66: g703at64k, 67: g703at2mb, 68: qllc, 69: fastEtherFX, 70: channel, 71: ieee80211,
          72: ibm370parChan, 73: escon, 74: dlsw, 75: isdns, 76: isdnu, 77: lapd, 78: ipSwitch, 79: rsrb, 80: atmLogical, 81: ds0,
          82: ds0Bundle, 83: bsc, 84: async, 85: cnr, 86: iso88025Dtr, 87: eplrs, 88: arap, 89: propCnls, 90: hostPad, 91: termPad,
          92: frameRelayMPI, 93: x213, 94: adsl, 95: radsl, 96: sdsl, 97: vdsl, 98: iso88025CRFPInt, 99: myrinet, 100: voiceEM,
          101: voiceFXO, 102: voiceFXS, 103: voiceEncap, 104: voiceOverIp, 105: atmDxi, 106: atmFuni, 107: atmIma, 108: pppMultilinkBundle,
          109: ipOverCdlc, 110: ipOverClaw, 111: stackToStack, 112: virtualIpAddress, 113: mpc, 114: ipOverAtm, 115: iso88025Fiber,
          116: tdlc, 117: gigabitEthernet, 118: hdlc, 119: lapf, 120: v37, 121: x25mlp, 122: x25huntGroup, 123: transpHdlc, 124: interleave,
          125: fast, 126: ip, 127: docsCableMaclayer, 128: docsCableDownstream, 129: docsCableUpstream, 130: a12MppSwitch, 131: tunnel,
          132: coffee, 133: ces, 134: atmSubInterface, 135: l2vlan, 136: l3ipvlan, 137: l3ipxvlan, 138: digitalPowerline,
          139: mediaMailOverIp, 140: dtm, 141: dcn, 142: ipForward, 143: msdsl, 144: ieee1394, 145: if-gsn, 146: dvbRccMacLayer,
          147: dvbRccDownstream, 148: dvbRccUpstream, 149: atmVirtual, 150: mplsTunnel, 151: srp, 152: voiceOverAtm,
          153: voiceOverFrameRelay, 154: idsl, 155: compositeLink, 156: ss7SigLink, 157: propWirelessP2P, 158: frForward, 159: rfc1483,
          160: usb, 161: ieee8023adLag, 162: bgppolicyaccounting, 163: frf16MfrBundle, 164: h323Gatekeeper, 165: h323Proxy, 166: mpls,
          167: mfSigLink, 168: hdsl2, 169: shdsl, 170: ds1FDL, 171: pos, 172: dvbAsiIn, 173: dvbAsiOut, 174: plc, 175: nfas, 176: tr008,
          177: gr303RDT, 178: gr303IDT, 179: isup, 180: propDocsWirelessMaclayer, 181: propDocsWirelessDownstream,
          182: propDocsWirelessUpstream, 183: hiperlan2, 184: propBWAp2Mp, 185: sonetOverheadChannel, 186: digitalWrapperOverheadChannel,
          187: aal2, 188: radioMAC, 189: atmRadio, 190: imt, 191: mvl, 192: reachDSL, 193: frDlciEndPt, 194: atmVciEndPt,
          195: opticalChannel, 196: opticalTransport, 197: propAtm, 198: voiceOverCable, 199: infiniband, 200: teLink, 201: q2931,
          202: virtualTg, 203: sipTg, 204: sipSig, 205: docsCableUpstreamChannel, 206: econet, 207: pon155, 208: pon622, 209: bridge,
          210: linegroup, 211: voiceEMFGD, 212: voiceFGDEANA, 213: voiceDID, 214: mpegTransport, 215: sixToFour, 216: gtp,
          217: pdnEtherLoop1, 218: pdnEtherLoop2, 219: opticalChannelGroup, 220: homepna, 221: gfp, 222: ciscoISLvlan, 223: actelisMetaLOOP,
          224: fcipLink, 225: rpr, 226: qam, 227: lmp, 228: cblVectaStar, 229: docsCableMCmtsDownstream, 230: adsl2,
          231: macSecControlledIF, 232: macSecUncontrolledIF, 233: aviciOpticalEther, 234: atmbond, 235: voiceFGDOS, 236: mocaVersion1,
          237: ieee80216WMAN, 238: adsl2plus, 239: dvbRcsMacLayer, 240: dvbTdm, 241: dvbRcsTdma, 242: x86Laps, 243: wwanPP, 244: wwanPP2,
          245: voiceEBS, 246: ifPwType, 247: ilan, 248: pip, 249: aluELP, 250: gpon, 251: vdsl2, 252: capwapDot11Profile,
          253: capwapDot11Bss, 254: capwapWtpVirtualRadio, 255: bits, 256: docsCableUpstreamRfPort, 257: cableDownstreamRfPort,
          258: vmwareVirtualNic, 259: ieee802154, 260: otnOdu, 261: otnOtu, 262: ifVfiType, 263: g9981, 264: g9982, 265: g9983,
          266: aluEpon, 267: aluEponOnu, 268: aluEponPhysicalUni, 269: aluEponLogicalLink, 270: aluGponOnu, 271: aluGponPhysicalUni,
          272: vmwareNicTeam, 277: docsOfdmDownstream, 278: docsOfdmaUpstream, 279: gfast, 280: sdci, 281: xboxWireless, 282: fastdsl,
          283: docsCableScte55d1FwdOob, 284: docsCableScte55d1RetOob, 285: docsCableScte55d2DsOob, 286: docsCableScte55d2UsOob,
          287: docsCableNdf, 288: docsCableNdr, 289: ptm, 290: ghn, 291: otnOtsi, 292: otnOtuc, 293: otnOduc, 294: otnOtsig,
          295: microwaveCarrierTermination, 296: microwaveRadioLinkTerminal, 297: ieee8021axDrni, 298: ax25, 299: ieee19061nanocom,
          300: cpri, 301: omni, 302: roe, 303: p2pOverLan}
